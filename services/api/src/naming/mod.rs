//! The one name of a VSphereVM, its VM and its guest.
//!
//! CAPV computes it anew in every reconcile, so wherever CAPV gives a name this must give the same.

mod template;

use std::sync::Arc;

use crate::v1beta2::VSphereMachineSpec;

/// The length of a NetBIOS name.
pub const WINDOWS_LIMIT: usize = 15;
const HOST_NAME_LIMIT: usize = 63;

/// The name for the Machine called `machine`. An error continues the words "`naming.template` ".
pub fn vm_name(spec: &VSphereMachineSpec, machine: &str) -> Result<String, String> {
    let mut name = machine.to_owned();
    if let Some(source) = spec.naming.as_ref().and_then(|naming| naming.template.as_ref()) {
        name = template::render(source, machine).map_err(|why| format!("fails: {why}"))?;
        name.truncate(name.floor_char_boundary(HOST_NAME_LIMIT));
    }
    if is_windows(spec.vm.os.as_deref()) && name.len().max(machine.len()) > WINDOWS_LIMIT {
        name = shortened(&name).unwrap_or(name);
    }
    if is_subdomain(&name) {
        Ok(name)
    } else {
        Err(format!(
            "gives {name:?} for the Machine {machine}, but a name has lower-case letters, digits, '-' and '.', and a letter or digit at each end"
        ))
    }
}

/// The name that CAPV gives, unless it gives none.
pub fn vm_name_under_capv(spec: &VSphereMachineSpec, machine: &str) -> Option<String> {
    let mut any_length = spec.clone();
    Arc::make_mut(&mut any_length.vm).os = None;
    let name = vm_name(&any_length, machine).ok()?;
    match is_windows(spec.vm.os.as_deref()) {
        true if machine.len() > WINDOWS_LIMIT => shortened(&name),
        true if name.len() > WINDOWS_LIMIT => None,
        _ => Some(name),
    }
}

pub fn is_windows(os: Option<&str>) -> bool {
    os == Some("Windows")
}

fn shortened(name: &str) -> Option<String> {
    let (head, tail) = (name.get(..9)?, name.get(name.len() - 5..)?);
    Some(format!("{}-{tail}", head.strip_suffix('-').unwrap_or(head)))
}

fn is_subdomain(name: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.split('.').all(|label| {
        label.starts_with(plain)
            && label.ends_with(plain)
            && label.chars().all(|c| plain(c) || c == '-')
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::v1beta2::Naming;

    fn spec(os: &str, template: Option<&str>) -> VSphereMachineSpec {
        let mut spec = VSphereMachineSpec::default();
        Arc::make_mut(&mut spec.vm).os = Some(os.into());
        spec.naming = Some(Naming { template: template.map(Into::into) });
        spec
    }

    fn name(os: &str, template: Option<&str>, machine: &str) -> Result<String, String> {
        vm_name(&spec(os, template), machine)
    }

    #[test]
    fn only_a_templates_result_is_cut() {
        let long = "a".repeat(70);
        assert_eq!(name("Linux", None, &long).unwrap(), long);
        assert_eq!(name("Linux", Some("{{ .machine.name }}"), &long).unwrap(), long[..63]);
    }

    #[test]
    fn a_windows_name_has_at_most_15_characters() {
        let long = "prod-win-md-0-7c9fd-x2k4p";
        let cases = [
            (None, long, "prod-win-x2k4p"),
            (None, "exactly-15-long", "exactly-15-long"),
            // CAPV shortens by the length of the Machine's name, and its VMs have such names.
            (Some("w-{{ trunc -9 .machine.name }}"), long, "w-9fd-x2k-x2k4p"),
            // These two are where CAPV gives no name.
            (Some("w{{ trunc -5 .machine.name }}"), long, "wx2k4p"),
            (Some("datacenter-1-{{ .machine.name }}"), "x2k4p", "datacente-x2k4p"),
        ];
        for (index, (template, machine, expected)) in cases.into_iter().enumerate() {
            assert_eq!(name("Windows", template, machine).unwrap(), expected);
            let capv_s = vm_name_under_capv(&spec("Windows", template), machine);
            assert_eq!(capv_s.as_deref(), (index < 3).then_some(expected));
        }
    }

    #[test]
    fn a_result_that_is_no_name_is_shown() {
        for (template, shown) in
            [("VM", r#""VM""#), ("{{ .machine.name }}\n", r#""m\n""#), ("a-", "a-")]
        {
            assert!(name("Linux", Some(template), "m").unwrap_err().contains(shown));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn any_template_gives_a_short_name_or_an_error(
            template in r#"(a|é|\{\{|\{\{ ?((\.machine\.name|trunc|trimSuffix|slice|printf|len|if|else|end|range|\$x|:=|\||\(|\)|-?[0-9]{1,2}|"é%s") ){1,4}\}\}){1,6}"#,
        ) {
            if let Ok(name) = name("Windows", Some(&template), "prod-win-md-0-7c9fd-x2k4p") {
                prop_assert!(!name.is_empty() && name.len() <= WINDOWS_LIMIT, "{name}");
            }
        }
    }
}
