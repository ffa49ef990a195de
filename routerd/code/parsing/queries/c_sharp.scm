(namespace_declaration name: (_) @package)
(file_scoped_namespace_declaration name: (_) @package)

(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(struct_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(record_declaration name: (_) @name) @definition

(using_directive [(identifier) (qualified_name)] @module @wildcard .)

((identifier) @reference (#match? @reference "^[A-Z]"))
(member_access_expression name: (identifier) @ignore)
(property_declaration name: (identifier) @ignore)

["if" "for" "foreach" "while" "case" "catch" "&&" "||" "??" (conditional_expression)] @branch
