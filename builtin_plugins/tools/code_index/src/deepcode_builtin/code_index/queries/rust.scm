(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(enum_variant name: (_) @name) @constant
(field_declaration name: (_) @name) @field
(trait_item name: (_) @name) @trait
(impl_item type: (_) @name) @impl
(type_item name: (_) @name) @type
(mod_item name: (_) @name) @module
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @constant
(macro_definition name: (_) @name) @macro

; Uses
(call_expression function: [
  (identifier) @call
  (field_expression field: (_) @call)
  (scoped_identifier name: (_) @call)
])
(generic_function function: [
  (identifier) @call
  (field_expression field: (_) @call)
  (scoped_identifier name: (_) @call)
])
(macro_invocation macro: [(identifier) @call (scoped_identifier name: (_) @call)])
; A macro's arguments are only tokens: there, a name before a parenthesis counts as a call.
(token_tree (identifier) @call . (token_tree . "("))
[(identifier) (field_identifier) (type_identifier) (shorthand_field_identifier)] @use
