//! Finds where an object or an array ends, in text that may hold several, or only the start of one.

/// Follows the brackets of JSON text that arrives in pieces. It checks nothing else.
#[derive(Default)]
pub(crate) struct Brackets {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Brackets {
    /// Reads on, and returns how many of `bytes` it took to close the outermost bracket.
    pub(crate) fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        bytes.iter().position(|byte| self.is_closed_by(*byte)).map(|at| at + 1)
    }

    fn is_closed_by(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.in_string => {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
            }
            b'"' => self.in_string = true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth > 0 => {
                self.depth -= 1;
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }
}

/// The objects and arrays that follow each other in `json`. `None` if it holds anything else.
pub(crate) fn split_values(mut json: &str) -> Option<Vec<&str>> {
    let mut values = Vec::new();
    while json.starts_with(['{', '[']) {
        let (value, rest) = json.split_at_checked(Brackets::default().find_end(json.as_bytes())?)?;
        values.push(value);
        json = rest.trim_ascii_start();
    }
    json.is_empty().then_some(values)
}
