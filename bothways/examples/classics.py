from bothways.examples.example import Example

CLASSICS: tuple[Example, ...] = ()
