//! Whole numbers that are written with a fraction or an exponent, such as `60000.0` and `6e4`.
//!
//! JSON Schema counts them as integers, and some languages write every number so. serde does not.

use super::measure::string_at;

/// The exact value of a JSON number, if it is whole and fits.
pub(crate) fn whole_number(json: &str) -> Option<i128> {
    if let Ok(integer) = json.parse() {
        return Some(integer);
    }
    let (sign, unsigned) = json.strip_prefix('-').map_or((1, json), |unsigned| (-1, unsigned));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if whole.is_empty() || !digits().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let zeros = digits().rev().take_while(|digit| *digit == b'0').count();
    let value = digits()
        .take(whole.len() + fraction.len() - zeros)
        .try_fold(0_i128, |value, digit| value.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    let power = i128::from(exponent.parse::<i64>().ok()?) + zeros as i128 - fraction.len() as i128;
    if value == 0 {
        Some(0)
    } else {
        (sign * value).checked_mul(10_i128.checked_pow(power.try_into().ok()?)?)
    }
}

/// Calls `parse` with `json`. If that fails, calls it again with each whole number written as an integer.
pub(crate) fn retry_with_integers<T, E>(json: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<T, E> {
    parse(json).or_else(|error| with_integers(json).map_or(Err(error), |json| parse(&json)))
}

/// `None` if there is no number to rewrite.
fn with_integers(json: &str) -> Option<String> {
    let (bytes, mut output, mut copied, mut at) = (json.as_bytes(), String::new(), 0, 0);
    while let Some(byte) = bytes.get(at) {
        let start = at;
        match byte {
            b'"' => at += string_at(&bytes[at..]).len(),
            b'-' | b'0'..=b'9' => {
                let is_in_number =
                    |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
                at += bytes[at..].iter().take_while(is_in_number).count();
                let number = &json[start..at];
                // serde_json reads `-0` as a float.
                if (number.contains(['.', 'e', 'E']) || number == "-0")
                    && let Some(integer) = whole_number(number)
                {
                    output.extend([&json[copied..start], &integer.to_string()]);
                    copied = at;
                }
            }
            _ => at += 1,
        }
    }
    (copied > 0).then(|| output + &json[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_number_is_read_exactly() {
        for json in
            ["60000", "60000.0", "6e4", "6E+4", "0.6e5", "600000e-1", "60000.000000000000000000000000"]
        {
            assert_eq!(whole_number(json), Some(60_000), "{json}");
        }
        assert_eq!(whole_number("-9007199254740993.0"), Some(-9_007_199_254_740_993));
        assert_eq!(whole_number("-0.0e-7"), Some(0));
        for json in
            ["1.5", "1e-1", "1.00000000000000000001", "1e39", "1e99999999999999999999", "", "-", "\"1\""]
        {
            assert_eq!(whole_number(json), None, "{json}");
        }
    }

    #[test]
    fn only_whole_numbers_outside_strings_are_rewritten() {
        let rewritten = with_integers(r#"{"1.0":[1.0,-2e1,0.5,-0,true,"é\"3.0"],"b":1e0}"#);
        assert_eq!(rewritten.as_deref(), Some(r#"{"1.0":[1,-20,0.5,0,true,"é\"3.0"],"b":1}"#));
        assert_eq!(with_integers("[1,2.5]"), None);
    }
}
