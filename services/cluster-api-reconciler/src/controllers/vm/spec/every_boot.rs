//! The part of a cloud-config that cloud-init reads again at each boot.

/// The keys of the modules that run every time, and those that name the host for them.
const KEYS: [&str; 11] = [
    "bootcmd",
    "create_hostname_file",
    "disable_ec2_metadata",
    "fqdn",
    "growpart",
    "hostname",
    "manage_etc_hosts",
    "prefer_fqdn_over_hostname",
    "preserve_hostname",
    "resize_rootfs",
    "updates",
];

/// A cloud-config of only those keys, if it has any. It goes by lines, since Cluster API's is a
/// Jinja template, and need not be YAML until cloud-init has filled it in.
pub fn part_of(data: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(data);
    let (mut kept, mut is_keeping) = (String::new(), false);
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let continues = line.is_empty()
            || line == "-"
            || line.starts_with([' ', '\t', ']', '}'])
            || line.starts_with("- ")
            || line.starts_with('{');
        if !continues {
            let key = line.split_once(':').map(|(key, _)| key.trim_end().trim_matches(['"', '\'']));
            is_keeping = key.is_some_and(|key| KEYS.contains(&key));
        }
        if is_keeping {
            kept.extend([line, "\n"]);
        }
    }
    let is_template =
        text.lines().next().is_some_and(|first| first.starts_with("##") && first.contains("jinja"));
    let header =
        if is_template { "## template: jinja\n#cloud-config\n" } else { "#cloud-config\n" };
    (!kept.is_empty()).then(|| format!("{header}{kept}"))
}

/// Whether a part means the same with the rest gone.
pub fn stands_alone(part: &str) -> bool {
    let alias = |line: &str| {
        Some(line.trim_end().rsplit_once(": *").or(line.trim().split_once("- *"))?.1.to_owned())
    };
    let is_name = |name: &String| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
    };
    let mut aliases = part.lines().filter_map(alias).filter(is_name);
    aliases.all(|name| part.contains(&format!("&{name}")))
        && !part.lines().any(|line| line.starts_with('{'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_template_keeps_its_header_and_its_commands() {
        let data = "## template: jinja\r\n#cloud-config\r\nbootcmd:\r\n- echo {{ v1.local_hostname }}\r\n# note\r\n- |\r\n  # a\r\n\r\n  b\r\nwrite_files:\r\n- content: |\r\n    bootcmd: KEY\r\n";
        let kept = "## template: jinja\n#cloud-config\nbootcmd:\n- echo {{ v1.local_hostname }}\n- |\n  # a\n\n  b\n";
        assert_eq!(part_of(data.as_bytes()).as_deref(), Some(kept));
        assert_eq!(part_of(b"#cloud-config\nruncmd:\n  - echo bootcmd:\n"), None);
    }

    #[test]
    fn a_part_that_needs_the_rest_is_not_cut_out() {
        let alone = |data: &str| stands_alone(&part_of(data.as_bytes()).unwrap());
        assert!(alone("bootcmd:\n- &a rm *.tmp\n- *a\n- echo {{ v1.region }}\nruncmd: *a\n"));
        assert!(!alone("runcmd: &a [b]\nbootcmd: *a\n"));
        assert!(!alone("bootcmd:\n{% if a %}\n- b\n{% endif %}\n"));
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn exactly_the_keys_of_every_boot_stay(
            keys in prop::sample::subsequence([&KEYS[..], &["write_files", "runcmd", "users"]].concat(), 0..8).prop_shuffle(),
            value in prop::sample::select(vec![" 1\n", "\n- 1\n-\n  - 2\n", "\n  growpart: |\n    a\n\n    b\n", " [\n  1\n  ]\n"]),
        ) {
            type Config = std::collections::BTreeMap<String, serde_json::Value>;
            let data: String = keys.iter().flat_map(|key| [key, ":", value]).collect();
            let parse = |text: &str| serde_saphyr::from_str::<Option<Config>>(text).unwrap().unwrap_or_default();
            let mut expected = parse(&data);
            expected.retain(|key, _| KEYS.contains(&key.as_str()));
            prop_assert_eq!(parse(&part_of(data.as_bytes()).unwrap_or_default()), expected);
        }
    }
}
