(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (property_identifier) @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
(class_declaration name: (_) @name) @definition
(program (lexical_declaration (variable_declarator name: (identifier) @name) @definition))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @definition))

(import_statement . source: (string) @module)
(import_statement (import_clause [(identifier) (namespace_import)]) source: (string) @module)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @member alias: (_)? @alias)))
  source: (string) @module)
(export_statement (export_clause (export_specifier name: (_) @member alias: (_)? @alias)) source: (string) @module)
(export_statement "*" @wildcard source: (string) @module)
(export_statement (namespace_export (_) @alias) source: (string) @module)
(call_expression function: (import) arguments: (arguments (string) @module))
(call_expression function: (identifier) @_call arguments: (arguments . (string) @module) (#eq? @_call "require"))

["if" "for" "while" "case" "catch" "&&" "||" "??" (ternary_expression)] @branch
