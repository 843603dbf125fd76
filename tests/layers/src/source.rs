//! Reads a crate's modules, and resolves the paths in them from the crate's root.

use std::{
    collections::BTreeSet,
    fmt, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use proc_macro2::Ident;
use syn::visit::Visit;

use crate::paths::Paths;

/// A library's top-level modules, and what they import of it.
pub struct Crate {
    directory: PathBuf,
    pub(crate) modules: BTreeSet<String>,
    pub(crate) imports: Vec<Import>,
}

/// One mention of an item. Both paths start at the crate's root.
pub(crate) struct Import {
    /// Never the root, which may import anything.
    pub from: Vec<String>,
    pub to: Vec<String>,
    file: PathBuf,
    line: usize,
}

impl Crate {
    /// Reads `lib.rs` in this directory, and every module under it. A top-level
    /// `#[cfg(test)] mod fixtures` is left out, with the imports of it: only tests can see it.
    pub fn read(directory: &Path) -> Result<Self> {
        let mut read =
            Self { directory: directory.to_owned(), modules: BTreeSet::new(), imports: Vec::new() };
        read.add_file(&[], Path::new("lib.rs"))?;
        if !read.modules.contains("fixtures") {
            read.imports.retain(|import| import.to.first().is_none_or(|top| top != "fixtures"));
        }
        Ok(read)
    }

    fn add_file(&mut self, module: &[String], file: &Path) -> Result<()> {
        let text = fs::read_to_string(self.directory.join(file))
            .with_context(|| format!("cannot read {}", file.display()))?;
        let parsed =
            syn::parse_file(&text).map_err(|error| anyhow!("{}: {error}", file.display()))?;
        self.add_items(module, file, &parsed.items)
    }

    fn add_items(&mut self, module: &[String], file: &Path, items: &[syn::Item]) -> Result<()> {
        let mut paths = Paths::default();
        items.iter().for_each(|item| paths.visit_item(item));
        if !module.is_empty() {
            for path in &paths.found {
                let Some(to) = resolve(module, path) else { continue };
                let line = path[path.len() - 1].span().start().line;
                self.imports.push(Import { from: module.to_vec(), to, file: file.into(), line });
            }
        }
        paths.modules.into_iter().try_for_each(|child| self.add_module(module, file, child))
    }

    fn add_module(&mut self, parent: &[String], file: &Path, item: &syn::ItemMod) -> Result<()> {
        let name = item.ident.to_string();
        ensure!(
            !item.attrs.iter().any(|attribute| attribute.path().is_ident("path")),
            "{}: #[path] on the module {name} is not supported",
            file.display()
        );
        if parent.is_empty() {
            if name == "fixtures" && item.attrs.iter().any(is_cfg_test) {
                return Ok(());
            }
            self.modules.insert(name.clone());
        }
        let module = [parent, &[name]].concat();
        if let Some((_, items)) = &item.content {
            return self.add_items(&module, file, items);
        }
        let stem = PathBuf::from_iter(&module);
        if self.directory.join(&stem).with_extension("rs").exists() {
            self.add_file(&module, &stem.with_extension("rs"))
        } else {
            self.add_file(&module, &stem.join("mod.rs"))
        }
    }
}

fn is_cfg_test(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("cfg")
        && attribute.parse_args::<Ident>().is_ok_and(|condition| condition == "test")
}

/// `None` for a path that starts with any other word. That is another crate's, a child
/// module's, or a name whose own `use` is checked.
fn resolve(module: &[String], path: &[Ident]) -> Option<Vec<String>> {
    if !["crate", "super", "self"].iter().any(|start| path.first().is_some_and(|it| it == start)) {
        return None;
    }
    let mut resolved = module.to_vec();
    for segment in path.iter().map(Ident::to_string) {
        match segment.as_str() {
            "crate" => resolved.clear(),
            "super" => drop(resolved.pop()),
            "self" => {}
            _ => resolved.push(segment),
        }
    }
    Some(resolved)
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: crate", self.file.display(), self.line)?;
        self.to.iter().try_for_each(|segment| write!(f, "::{segment}"))
    }
}
