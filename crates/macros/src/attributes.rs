//! Reading `#[lua(…)]`.

use syn::ext::IdentExt;
use syn::{Attribute, Ident, LitStr, Result};

#[derive(Default)]
pub struct Settings {
    flags: Vec<&'static str>,
    name: Option<String>,
}

impl Settings {
    /// Takes the attributes out of the list. `name`, `skip` and the flags in `allowed` are all that they may say.
    pub fn take(attributes: &mut Vec<Attribute>, allowed: &[&'static str]) -> Result<Settings> {
        let mut settings = Settings::default();
        for attribute in attributes.extract_if(.., |attribute| attribute.path().is_ident("lua")) {
            if matches!(attribute.meta, syn::Meta::Path(_)) {
                continue;
            }
            attribute.parse_nested_meta(|item| {
                if item.path.is_ident("name") {
                    settings.name = Some(item.value()?.parse::<LitStr>()?.value());
                    return Ok(());
                }
                let flag = allowed.iter().chain(&["skip"]).find(|flag| item.path.is_ident(flag));
                let unknown = || item.error(format!("expected one of: {}, name, skip", allowed.join(", ")));
                flag.map(|flag| settings.flags.push(flag)).ok_or_else(unknown)
            })?;
        }
        Ok(settings)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    /// What scripts call the item.
    pub fn name(&self, item: &Ident) -> String {
        self.name.clone().unwrap_or_else(|| item.unraw().to_string())
    }
}

/// The attributes that decide whether an item exists, which its registration needs too.
pub fn conditions(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"))
}
