(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: [(constant) @name (scope_resolution name: (_) @name)]) @definition
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @definition

(call method: (_) @_call arguments: (argument_list . (string) @module) (#any-of? @_call "require" "load"))
(call method: (_) @beside arguments: (argument_list . (string) @module) (#eq? @beside "require_relative"))

(constant) @reference

["if" "elsif" "unless" "while" "until" "for" "when" "rescue" "&&" "||" "and" "or" (conditional)] @branch
