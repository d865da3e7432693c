use super::leak;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};
use std::{cell::Cell, cell::RefCell, cmp::Ordering, fmt, rc::Rc};

/// An interned word.
#[derive(Clone, Copy)]
pub struct Symbol(&'static Word);

struct Word {
    text: Rc<str>,
    /// The hash that it has as a key.
    hash: u64,
    last_member: Cell<usize>,
}

thread_local! {
    static SYMBOLS: RefCell<HashTable<Symbol>> = RefCell::default();
    static DECLARED: RefCell<FxHashMap<(Symbol, usize), &'static Name>> = RefCell::default();
}

/// The [`Symbol`] of a literal, which is interned only once.
macro_rules! symbol {
    ($text:literal) => {{
        use $crate::syntax::Symbol;
        thread_local!(static INTERNED: std::cell::OnceCell<Symbol> = const { std::cell::OnceCell::new() });
        INTERNED.with(|interned| *interned.get_or_init(|| Symbol::new($text)))
    }};
}
pub(crate) use symbol;

#[inline]
pub fn hash_of_text(text: &str) -> u64 {
    FxBuildHasher.hash_one(text)
}

impl Symbol {
    pub fn new(text: &str) -> Self {
        let hash = hash_of_text(text);
        let intern = || Self(leak(Word { text: text.into(), hash, last_member: Cell::new(0) }));
        SYMBOLS.with_borrow_mut(|symbols| {
            *symbols.entry(hash, |own| own.text() == text, |own| own.text_hash()).or_insert_with(intern).get()
        })
    }

    #[inline]
    pub fn text_hash(self) -> u64 {
        self.0.hash
    }

    /// Where a class or a module last had it among its members. The next to be asked is likely the same one.
    #[inline]
    pub fn last_member(self) -> &'static Cell<usize> {
        &self.0.last_member
    }

    #[inline]
    pub fn text(self) -> &'static str {
        &self.0.text
    }

    #[inline]
    pub fn shared(self) -> Rc<str> {
        self.0.text.clone()
    }

    /// What it means inside a class `C`, where `__x` is `_C__x`.
    pub fn private_to(self, class: Self) -> Self {
        if self.text().starts_with("__") && !self.is_special() {
            Self::new(&format!("_{}{self}", class.text().trim_start_matches('_')))
        } else {
            self
        }
    }

    /// Whether it is of the form `__name__`.
    pub fn is_special(self) -> bool {
        self.text().starts_with("__") && self.text().ends_with("__")
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Symbol {}

impl Hash for Symbol {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text_hash().hash(state);
    }
}

impl Ord for Symbol {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text().cmp(other.text())
    }
}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.text())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.text())
    }
}

/// The name that a variable lends to the axes that it sizes.
#[derive(Debug)]
pub struct Name {
    pub symbol: Symbol,
    /// Tells apart variables that are spelt alike. 0 is the top level.
    pub scope: usize,
    /// Declared on its own (`dim n`, `n = 3`), so it equals another name only by chance.
    pub independent: bool,
}

impl Name {
    /// The name of a dim, or one given by `named`.
    pub fn declared(symbol: Symbol) -> &'static Self {
        Self::interned(symbol, 0)
    }

    /// A name that an annotation binds, in the function that has these variables.
    pub fn of_annotation(symbol: Symbol, variables: &'static [Symbol]) -> &'static Self {
        Self::interned(symbol, variables.as_ptr().addr())
    }

    fn interned(symbol: Symbol, scope: usize) -> &'static Self {
        DECLARED.with_borrow_mut(|names| {
            *names.entry((symbol, scope)).or_insert_with(|| leak(Self { symbol, scope, independent: scope == 0 }))
        })
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.symbol == other.symbol && self.scope == other.scope
    }
}
