//! The table of protocol revisions.

/// Passes the table of revisions, oldest first, to the macro `$callback`. A row has the name of the
/// revision's type, its date, and its position as a typenum number.
///
/// The table is a macro because the library declares an enum variant and a type for each row.
#[macro_export]
macro_rules! with_revisions {
    ($callback:ident) => {
        $callback! {
            V2024_11_05 "2024-11-05" U0,
            V2025_03_26 "2025-03-26" U1,
            V2025_06_18 "2025-06-18" U2,
            V2025_11_25 "2025-11-25" U3,
            V2026_07_28 "2026-07-28" U4,
        }
    };
}

macro_rules! declare_enum {
    ($($name:ident $date:literal $index:ident,)*) => {
        /// A protocol revision. The library has a public enum with the same variants.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Revision {
            $(#[doc = $date] $name,)*
        }

        impl Revision {
            /// Every revision, oldest first.
            pub const ALL: &[Revision] = &[$(Revision::$name),*];

            /// Its name on the wire, such as `2025-06-18`.
            pub const fn date(self) -> &'static str {
                match self {
                    $(Revision::$name => $date,)*
                }
            }

            /// The name of its type in the library, such as `V2025_06_18`.
            pub const fn type_name(self) -> &'static str {
                match self {
                    $(Revision::$name => stringify!($name),)*
                }
            }
        }
    };
}

with_revisions!(declare_enum);

impl Revision {
    /// The first revision.
    pub const OLDEST: Revision = Revision::ALL[0];
}
