//! A command that ended without a report.

use std::fmt::Display;

use decom_core::{Error, Fault, InputError, UsageError};

#[derive(Debug)]
pub struct Failure {
    pub exit: u8,
    pub message: String,
}

impl Failure {
    pub fn could_not_run(why: impl Display) -> Self {
        Self { exit: 1, message: why.to_string() }
    }

    pub fn usage(why: impl Display) -> Self {
        Self { exit: 2, message: why.to_string() }
    }
}

impl From<UsageError> for Failure {
    fn from(error: UsageError) -> Self {
        Self::usage(error)
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::usage(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let hint = if fault.passes() { "; this may be temporary, so running again may help" } else { "" };
        Self::could_not_run(format!("{fault}{hint}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Usage(error) => error.into(),
            Error::Fault(fault) => fault.into(),
            error => Self::could_not_run(error),
        }
    }
}
