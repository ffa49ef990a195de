(function_declaration name: (simple_identifier) @name) @function
(class_declaration name: (type_identifier) @name) @definition
(protocol_declaration name: (type_identifier) @name) @definition
(typealias_declaration . name: (type_identifier) @name) @definition
(class_declaration name: (user_type) @name) @scope

(import_declaration (identifier) @module)

(type_identifier) @reference
((simple_identifier) @reference (#match? @reference "^[A-Z]"))
(call_expression . (simple_identifier) @reference)

[(if_statement) (guard_statement) (for_statement) (while_statement) (switch_entry) (catch_block) "&&" "||"] @branch
