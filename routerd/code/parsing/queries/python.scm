(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @definition
(module (expression_statement (assignment left: (identifier) @name) @definition))

(import_statement name: (dotted_name) @module)
(import_statement name: (aliased_import name: (_) @module))
(import_from_statement module_name: (_) @module name: (dotted_name) @member)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @member alias: (_) @alias))
(import_from_statement module_name: (_) @module (wildcard_import) @wildcard)

["if" "elif" "for" "while" "except" "case" "and" "or"] @branch
