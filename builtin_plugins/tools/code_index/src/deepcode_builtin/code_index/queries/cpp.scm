(function_declarator declarator: [(qualified_identifier) (destructor_name) (operator_name)] @name) @function
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name) @type

; Uses
(call_expression function: [
  (template_function name: (_) @call)
  (field_expression field: (template_method name: (_) @call))
  (qualified_identifier name: [
    (identifier) @call
    (template_function name: (_) @call)
    (qualified_identifier name: (identifier) @call)
  ])
])
(new_expression type: (type_identifier) @call)
(namespace_identifier) @use
