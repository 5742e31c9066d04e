//! The objects whose addresses begin alike.

use object_store::list::PaginatedListOptions;
use object_store::{ListResult, ObjectMeta};

use super::effort::RequestEffort;
use super::fault::Purpose;
use super::location::Location;
use super::ranges::ObjectInfo;
use super::runtime::StoreAccess;
use super::transport::within;
use crate::Result;
use crate::store::finding::address::redacted;
use crate::store::requests::remote::Traffic;

#[derive(Debug, Default)]
pub struct ObjectListing {
    pub objects: Vec<ObjectInfo>,
    /// Whole addresses that end in a slash.
    pub folders: Vec<String>,
}

impl ObjectListing {
    fn add(&mut self, location: &Location, page: &ListResult) {
        // object_store drops the slash from the key of an empty object that marks a folder.
        let is_marker = |at: usize, meta: &ObjectMeta| {
            let has_next = page
                .objects
                .get(at + 1)
                .is_some_and(|next| next.location.prefix_matches(&meta.location));
            meta.size == 0 && (has_next || meta.location.extension().is_none())
        };
        for (at, meta) in page.objects.iter().enumerate() {
            if meta.location.as_ref().starts_with(&location.key) && !is_marker(at, meta) {
                self.objects
                    .push(ObjectInfo::new(&location.beside(meta.location.as_ref()), Some(meta)));
            }
        }
    }
}

/// Lists what begins with `prefix`. It returns `None` if it has seen more than `most` entries and there
/// are further pages.
pub async fn list(
    access: &StoreAccess,
    prefix: &str,
    is_recursive: bool,
    most: usize,
) -> Result<Option<ObjectListing>> {
    let (location, traffic) = (&Location::parse(prefix)?, Traffic::default());
    let mut effort = RequestEffort::new(access, location, Purpose::List, &traffic)?;
    let (mut listing, mut folders) = (ObjectListing::default(), Vec::new());
    let parent = location.checked(location.key.rsplit_once('/').map_or("", |parts| parts.0))?;
    if effort.link.pages().is_some() {
        let mut options = PaginatedListOptions {
            delimiter: (!is_recursive).then_some("/".into()),
            ..Default::default()
        };
        loop {
            let asked = &options;
            let page = effort.run(|link, patience| async move {
                let (pages, prefix) =
                    (link.pages().expect("it is the same store"), location.key.as_str());
                within(
                    patience,
                    pages.list_paginated(Some(prefix).filter(|it| !it.is_empty()), asked.clone()),
                )
                .await
            });
            let page = page.await?;
            listing.add(location, &page.result);
            folders.extend(page.result.common_prefixes);
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            if options.page_token.is_none() {
                break;
            }
            if listing.objects.len() + folders.len() > most {
                return Ok(None);
            }
        }
    } else {
        // WebDAV lists whole folders, and most servers refuse to go deeper by themselves.
        let mut unlisted = vec![parent];
        while let Some(folder) = unlisted.pop() {
            let folder = &folder;
            let page = effort.run(|link, patience| async move {
                within(patience, link.store().list_with_delimiter(Some(folder))).await
            });
            let page = page.await?;
            listing.add(location, &page);
            let inner = page
                .common_prefixes
                .into_iter()
                .filter(|it| it.as_ref().starts_with(&location.key));
            if is_recursive { unlisted.extend(inner) } else { folders.extend(inner) }
        }
    }
    listing.folders =
        folders.iter().map(|folder| redacted(&location.beside(&format!("{folder}/")))).collect();
    Ok(Some(listing))
}
