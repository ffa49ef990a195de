(abstract_class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(type_alias_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(public_field_definition name: (property_identifier) @name value: (arrow_function)) @function

(import_require_clause source: (string) @module)
