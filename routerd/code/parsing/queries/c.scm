(function_definition declarator: (function_declarator declarator: (_) @name)) @function
(function_definition declarator: (_ (function_declarator declarator: (_) @name))) @function
(function_definition declarator: (_ (pointer_declarator (function_declarator declarator: (_) @name)))) @function
(struct_specifier name: (type_identifier) @name body: (_)) @definition
(enum_specifier name: (type_identifier) @name body: (_)) @definition
(type_definition declarator: (type_identifier) @name) @definition
(preproc_function_def name: (_) @name) @definition

(preproc_include path: [(string_literal) (system_lib_string)] @module)

["if" "for" "while" "case" (conditional_expression)] @branch
(binary_expression operator: ["&&" "||"] @branch)
