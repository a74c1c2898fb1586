from bothways.examples.example import Example

FOUNDING: tuple[Example, ...] = ()
