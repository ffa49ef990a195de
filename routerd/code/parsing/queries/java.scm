(package_declaration [(identifier) (scoped_identifier)] @package)

(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(record_declaration name: (_) @name) @definition
(annotation_type_declaration name: (_) @name) @definition

(import_declaration [(identifier) (scoped_identifier)] @module (asterisk)? @wildcard)

(type_identifier) @reference
((identifier) @reference (#match? @reference "^[A-Z]"))

["if" "for" "while" "case" "catch" "&&" "||" (ternary_expression)] @branch
