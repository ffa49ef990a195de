(namespace_definition name: (_) @package)

(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(trait_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition

(namespace_use_declaration (namespace_name) @module (namespace_use_group (namespace_use_clause . (_) @member)))
(qualified_name) @module
(require_expression (_) @module)
(require_once_expression (_) @module)
(include_expression (_) @module)
(include_once_expression (_) @module)

((name) @reference (#match? @reference "^[A-Z]"))
(function_call_expression function: (name) @reference)

["if" "elseif" "for" "foreach" "while" "case" "catch" "&&" "||" "??" (conditional_expression)] @branch
