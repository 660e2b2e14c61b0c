//! Where `snaga web` is being served. The broker serves nothing itself, and only knows the addresses.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

#[derive(Default)]
pub struct Pages(Mutex<Vec<Weak<Page>>>);

pub struct Page {
    /// This is where other people reach it, which may be through a tunnel.
    pub address: String,
    /// It listens on this port of the loopback.
    pub port: u16,
}

impl Pages {
    /// The page counts for as long as what this returns is kept.
    pub fn add(&self, page: Page) -> Arc<Page> {
        let page = Arc::new(page);
        self.served().push(Arc::downgrade(&page));
        page
    }

    pub fn latest(&self) -> Option<Arc<Page>> {
        self.served().last()?.upgrade()
    }

    pub fn ports(&self) -> Vec<u16> {
        self.served().iter().filter_map(Weak::upgrade).map(|page| page.port).collect()
    }

    fn served(&self) -> MutexGuard<'_, Vec<Weak<Page>>> {
        let mut pages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pages.retain(|page| page.strong_count() > 0);
        pages
    }
}
