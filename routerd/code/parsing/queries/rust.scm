(function_item name: (_) @name) @function
(struct_item name: (_) @name) @definition
(enum_item name: (_) @name) @definition
(union_item name: (_) @name) @definition
(trait_item name: (_) @name) @definition
(type_item name: (_) @name) @definition
(const_item name: (_) @name) @definition
(static_item name: (_) @name) @definition
(macro_definition name: (_) @name) @definition
(impl_item type: (_) @name) @scope
(mod_item name: (_) @name body: (_)) @inline

(mod_item "mod" @module name: (_) @member !body)
((attribute_item (attribute (identifier) @_name value: (string_literal (string_content) @alias)))
  .
  (mod_item "mod" @module name: (_) @member !body)
  (#eq? @_name "path"))
(use_declaration argument: (_) @tree)
(extern_crate_declaration name: (_) @module alias: (_)? @alias)
[(scoped_identifier) (scoped_type_identifier)] @tree

((attribute (identifier) @_name) @test (#eq? @_name "test"))
((attribute (scoped_identifier name: (_) @_name)) @test (#eq? @_name "test"))
((attribute arguments: (token_tree . (identifier) @_name)) @test (#eq? @_name "test"))

[(if_expression) (for_expression) (while_expression) (loop_expression) (match_arm)] @branch
(binary_expression operator: ["&&" "||"] @branch)
