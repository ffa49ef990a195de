(package_header (qualified_identifier) @package)

(function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @definition
(object_declaration name: (_) @name) @definition
(source_file (property_declaration (variable_declaration (identifier) @name)) @definition)

(import (qualified_identifier) @module "*"? @wildcard)

(identifier) @reference
(variable_declaration (identifier) @local)
(parameter . (identifier) @local)

["if" "for" "while" "catch" "&&" "||" (when_entry)] @branch
