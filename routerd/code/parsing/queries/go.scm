(package_clause (package_identifier) @package)

(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(type_spec name: (_) @name) @definition
(type_alias name: (_) @name) @definition
(source_file (const_declaration (const_spec (identifier) @name) @definition))
(source_file (var_declaration (var_spec name: (identifier) @name) @definition))
(source_file (var_declaration (var_spec_list (var_spec name: (identifier) @name) @definition)))

(import_spec name: (_)? @alias path: (_) @module)

[(identifier) (type_identifier)] @reference
(selector_expression operand: (identifier) @qualifier field: (_) @reference)
(qualified_type package: (_) @qualifier name: (_) @reference)
(keyed_element . (literal_element (identifier) @ignore))
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local))
(parameter_declaration name: (identifier) @local)
(var_spec name: (identifier) @local)
(const_spec name: (identifier) @local)

["if" "for" "case" "&&" "||"] @branch
