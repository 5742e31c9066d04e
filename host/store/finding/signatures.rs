//! The secrets in web addresses, which are kept apart so that no name or message has them.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::address::{is_web, redacted};
use super::paths::{split_name, split_root};

/// What an address has around its path: the user and the password, and the query.
#[derive(Clone, PartialEq)]
struct AddressSecrets {
    root: String,
    query: String,
}

/// The secrets are kept under the name of each typed address. They are also kept under its folder's,
/// since the files beside it usually need the same.
#[derive(Default)]
pub struct Signatures(Mutex<HashMap<String, AddressSecrets>>);

impl Signatures {
    /// The name that stands for a web address from now on.
    pub fn admit(&self, typed: &str) -> String {
        let (name, typed) = (redacted(typed), typed.split('#').next().unwrap_or(typed));
        let (bare, query) = typed.split_at(typed.find('?').unwrap_or(typed.len()));
        let root = bare.strip_suffix(split_root(&name).1).unwrap_or(bare);
        self.keep(name, AddressSecrets { root: root.into(), query: query.into() })
    }

    /// As `admit`, for one of the addresses that the braces of `pattern` stand for.
    pub fn admit_member(&self, pattern: &str, member: &str) -> String {
        let name = member.split('#').next().unwrap_or(member).to_owned();
        self.of(pattern).map_or(name.clone(), |signature| self.keep(name, signature))
    }

    fn keep(&self, plain: String, signature: AddressSecrets) -> String {
        let (mut all, mut name) = (self.0.lock(), plain.clone());
        // Addresses may differ only in their queries, as `get?shard=1` and `get?shard=2` do.
        if all.get(&name).is_some_and(|known| *known != signature) {
            name = format!("{plain}#{}", all.len());
        }
        if let Some((folder, _)) = split_name(&plain) {
            all.entry(format!("{folder}/")).or_insert_with(|| signature.clone());
        }
        all.insert(name.clone(), signature);
        name
    }

    fn of(&self, name: &str) -> Option<AddressSecrets> {
        let (all, folders) = (self.0.lock(), name.rmatch_indices('/').map(|(at, _)| &name[..=at]));
        std::iter::once(name).chain(folders).find_map(|name| all.get(name).cloned())
    }

    /// Puts a name's secrets back, which gives the address to request.
    pub fn signed(&self, name: &str) -> String {
        match is_web(name).then(|| self.of(name)).flatten() {
            Some(AddressSecrets { root, query }) => {
                let path = split_root(name).1;
                format!("{root}{}{query}", path.split('#').next().unwrap_or(path))
            }
            None => name.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_have_no_secrets_and_lead_back_to_their_own() {
        let all = Signatures::default();
        let typed = ["https://me:pw@h/a/x.bin?s=1", "https://h/a/x.bin?s=2/3", "https://h/a/y.bin"];
        let names = typed.map(|typed| all.admit(typed));
        assert_eq!(names, ["https://h/a/x.bin", "https://h/a/x.bin#2", "https://h/a/y.bin"]);
        assert_eq!(names.map(|name| all.signed(&name)), typed);
        assert_eq!(all.signed("https://h/a/x.idx"), "https://me:pw@h/a/x.idx?s=1");
        assert_eq!(all.signed("https://other/a/x.idx"), "https://other/a/x.idx");
    }
}
