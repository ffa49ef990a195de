(class_specifier name: (type_identifier) @name body: (_)) @definition
(function_definition declarator: (function_declarator declarator: (field_identifier) @name)) @function
(function_definition
  declarator: (function_declarator declarator: (qualified_identifier scope: (_) @owner name: (identifier) @name))) @function

"catch" @branch
