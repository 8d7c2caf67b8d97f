(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner
    (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])
  ]))
  name: (_) @name) @method
(method_elem name: (_) @name) @method
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(field_declaration name: (_) @name) @field
(source_file (const_declaration (const_spec (identifier) @name) @constant))
(source_file (var_declaration [
  (var_spec name: (_) @name) @variable
  (var_spec_list (var_spec name: (_) @name) @variable)
]))

; Uses
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])
[(identifier) (field_identifier) (type_identifier)] @use
