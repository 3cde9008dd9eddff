//! Tests of what cannot be seen by using generated code: refusals, limits and documentation.

mod lock;
mod mapping;
mod text;
