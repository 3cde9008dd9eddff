//! Reads the user's text files.

use std::fs::File;
use std::io;
use std::path::Path;

use mcp_typestate_common::text_file;

/// The text of a file, or of standard input for `-`, without a byte order mark.
pub fn read(path: &Path) -> io::Result<String> {
    if path == Path::new("-") { text_file::read(io::stdin()) } else { text_file::read(File::open(path)?) }
}
