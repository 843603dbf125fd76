//! `mooring check --print-role`.

use anyhow::Result;
use mooring_proto::privileges::{FROM_VERSION_8, role};

use crate::output::{Format, print_json, print_line};

pub fn print(format: Format) -> Result<()> {
    if format == Format::Json {
        return Ok(print_json(&role())?);
    }
    print_line(&format!("# For vCenter 7, leave out {FROM_VERSION_8}."))?;
    print_line("govc role.create mooring \\")?;
    let mut privileges = role().into_iter().peekable();
    while let Some(privilege) = privileges.next() {
        print_line(&format!("  {privilege}{}", privileges.peek().map_or("", |_| " \\")))?;
    }
    Ok(())
}
