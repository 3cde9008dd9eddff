//! Tests of the parts that generated code does not show.
