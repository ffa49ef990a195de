(function_definition declarator: (function_declarator declarator: (identifier) @name)) @function
(function_definition
  declarator: (pointer_declarator declarator: (function_declarator declarator: (identifier) @name))) @function
(struct_specifier name: (type_identifier) @name body: (_)) @definition
(enum_specifier name: (type_identifier) @name body: (_)) @definition
(type_definition declarator: (type_identifier) @name) @definition
(preproc_function_def name: (_) @name) @definition

(preproc_include path: [(string_literal) (system_lib_string)] @module)

["if" "for" "while" "case" (conditional_expression)] @branch
(binary_expression operator: ["&&" "||"] @branch)
