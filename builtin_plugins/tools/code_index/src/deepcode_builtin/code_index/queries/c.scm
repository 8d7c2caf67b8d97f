(function_declarator declarator: [(identifier) (field_identifier)] @name) @function
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @constant
(field_declaration declarator: [(field_identifier) @name (pointer_declarator (field_identifier) @name)]) @field
(type_definition declarator: [(type_identifier) @name (pointer_declarator (type_identifier) @name)]) @type
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(translation_unit (declaration (init_declarator declarator: [
  (identifier) @name
  (_ declarator: (identifier) @name)
])) @variable)

; Uses
(call_expression function: [(identifier) @call (field_expression field: (field_identifier) @call)])
[(identifier) (field_identifier) (type_identifier)] @use
