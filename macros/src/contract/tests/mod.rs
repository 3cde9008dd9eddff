//! What the tests of generated code cannot show: refusals, limits and documentation.

mod lock;
mod mapping;
mod text;
