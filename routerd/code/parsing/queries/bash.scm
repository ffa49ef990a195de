(function_definition name: (_) @name) @function

(command name: (command_name) @_call . argument: (_) @module (#any-of? @_call "source" "."))

["if" "elif" "for" "while" "until" "&&" "||" (case_item)] @branch
