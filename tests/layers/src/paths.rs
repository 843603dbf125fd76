//! Finds the paths that an item mentions, as they are written.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{
    UseTree,
    visit::{self, Visit},
};

/// A `use` gives one path for each leaf of its tree. A glob gives the path before the `*`.
#[derive(Default)]
pub(crate) struct Paths<'ast> {
    pub found: Vec<Vec<Ident>>,
    /// Their paths are relative to themselves, so they are not entered.
    pub modules: Vec<&'ast syn::ItemMod>,
}

impl Paths<'_> {
    fn add_tree(&mut self, prefix: &[Ident], tree: &UseTree) {
        let with = |last: &Ident| [prefix, std::slice::from_ref(last)].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.found.push(with(&name.ident)),
            UseTree::Rename(rename) => self.found.push(with(&rename.ident)),
            UseTree::Glob(_) => self.found.push(prefix.to_vec()),
            UseTree::Group(group) => {
                group.items.iter().for_each(|tree| self.add_tree(prefix, tree));
            }
        }
    }

    /// The arguments of macros and attributes have no syntax tree, so this reads `a::b` and
    /// `a::{b, c}` from their tokens.
    fn add_tokens(&mut self, prefix: &[Ident], tokens: TokenStream) {
        let mut path = Vec::new();
        let mut colons = 0;
        for token in tokens {
            let continues = colons == 2 && !path.is_empty();
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(ident) if continues => path.push(ident),
                TokenTree::Group(group) if continues => {
                    self.add_tokens(&std::mem::take(&mut path), group.stream());
                }
                other => {
                    self.add_if_qualified(std::mem::take(&mut path));
                    match other {
                        TokenTree::Ident(ident) => path = [prefix, &[ident]].concat(),
                        TokenTree::Group(group) => self.add_tokens(&[], group.stream()),
                        _ => {}
                    }
                }
            }
            colons = 0;
        }
        self.add_if_qualified(path);
    }

    /// A lone `self` is a value, and a lone `crate` or `super` is a visibility.
    fn add_if_qualified(&mut self, path: Vec<Ident>) {
        if path.len() > 1 {
            self.found.push(path);
        }
    }
}

impl<'ast> Visit<'ast> for Paths<'ast> {
    fn visit_item_mod(&mut self, module: &'ast syn::ItemMod) {
        self.modules.push(module);
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.add_if_qualified(path.segments.iter().map(|segment| segment.ident.clone()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(&[], call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &'ast syn::MetaList) {
        self.add_tokens(&[], list.tokens.clone());
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}
}
