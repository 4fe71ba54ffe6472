//! Threads, generics, trait objects, and panics that are caught or end a thread.
use std::fmt;
use std::panic;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

static DROPS: AtomicU64 = AtomicU64::new(0);

/// Keeps the optimiser from knowing a value.
#[inline(always)]
fn opaque(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

struct Guard;

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        DROPS.fetch_add(1, Ordering::Relaxed);
    }
}

mod shapes {
    pub trait Shape {
        fn area(&self) -> u64;
    }

    pub struct Square(pub u64);

    impl Square {
        #[inline(never)]
        pub fn new(side: u64) -> Square {
            Square(super::opaque(side))
        }
    }

    impl Shape for Square {
        #[inline(never)]
        fn area(&self) -> u64 {
            self.0 * self.0
        }
    }
}

#[inline(never)]
fn describe<T: fmt::Debug>(value: T) -> String {
    format!("{:?}", value)
}

#[inline(never)]
fn leaf(n: u64) -> u64 {
    opaque(n) + 1
}

#[inline(never)]
fn fragile(n: u64) -> u64 {
    if n % 10 == 3 {
        panic!("three");
    }
    leaf(n) * 2
}

#[inline(never)]
fn guarded(n: u64) -> u64 {
    let _guard = Guard;
    fragile(n) + 1
}

#[inline(never)]
fn worker(rounds: u64) -> u64 {
    (0..rounds).map(|n| panic::catch_unwind(|| guarded(n)).unwrap_or(0)).sum()
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let workers: Vec<_> = (0..4).map(|_| thread::spawn(|| worker(opaque(20)))).collect();
    let sum: u64 = workers.into_iter().map(|handle| handle.join().unwrap()).sum();
    let died = thread::spawn(|| guarded(opaque(3))).join().is_err();
    let shape: Box<dyn shapes::Shape> = Box::new(shapes::Square::new(opaque(3)));

    println!("{} {} {} {:?}", sum, died, shape.area(), DROPS);
    println!("{} {}", describe(opaque(1)), describe("two"));
}
