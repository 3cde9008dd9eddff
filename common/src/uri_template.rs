//! Splits an RFC 6570 URI template into its parts.

/// A run of literal text, or one `{..}`.
#[derive(Debug, PartialEq, Eq)]
pub enum Part<'a> {
    /// Text that is copied into the URI.
    Literal(&'a str),
    /// What stands between a pair of braces.
    Expression {
        /// The sign that begins it, such as `+` or `?`.
        operator: Option<char>,
        /// The variables, which commas separate.
        variables: Vec<Variable<'a>>,
    },
}

/// One variable of an expression.
#[derive(Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    /// Its name. Servers use characters that the RFC does not allow here, such as `-`.
    pub name: &'a str,
    /// Whether it is written `name*`.
    pub is_exploded: bool,
    /// The 3 of `name:3`.
    pub max_chars: Option<usize>,
}

/// Whether an expression with this operator is part of the query.
pub fn is_query(operator: Option<char>) -> bool {
    matches!(operator, Some('?' | '&'))
}

/// This never fails: a brace without its partner is literal text, and a variable without a name is left out.
pub fn parse(template: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for piece in template.split_inclusive('}') {
        match piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{')) {
            Some((literal, inside)) => parts.extend([Part::Literal(literal), expression(inside)]),
            None => parts.push(Part::Literal(piece)),
        }
    }
    parts
}

fn expression(text: &str) -> Part<'_> {
    let names = text.strip_prefix(['+', '#', '.', '/', ';', '?', '&']);
    let variables = names.unwrap_or(text).split(',').map(|text| variable(text.trim()));
    Part::Expression {
        operator: names.and_then(|_| text.chars().next()),
        variables: variables.filter(|variable| !variable.name.is_empty()).collect(),
    }
}

fn variable(text: &str) -> Variable<'_> {
    let with_length = text.rsplit_once(':').and_then(|(name, length)| Some((name, length.parse().ok()?)));
    match (text.strip_suffix('*'), with_length) {
        (Some(name), _) => Variable { name, is_exploded: true, max_chars: None },
        (None, Some((name, length))) => Variable { name, is_exploded: false, max_chars: Some(length) },
        (None, None) => Variable { name: text, is_exploded: false, max_chars: None },
    }
}
