//! A set of a bucket's lanes, in the form that a kernel's hardware gives most cheaply.

pub trait Mask: Copy {
    fn is_empty(self) -> bool;

    /// The least of its lanes. It must not be empty.
    fn first(self) -> usize;

    fn without_first(self) -> Self;

    /// Its lanes, from the least.
    #[inline(always)]
    fn lanes(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let lane = (!self.is_empty()).then(|| self.first())?;
                self = self.without_first();
                Some(lane)
            },
        )
    }
}

/// `WIDTH` bits for each lane, all set or all clear. AVX2 gives two and NEON four, and each would need more
/// instructions to give one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Bits<T, const WIDTH: u32>(pub T);

macro_rules! masks {
    ($($word:ty),*) => {$(
        impl<const WIDTH: u32> Mask for Bits<$word, WIDTH> {
            #[inline(always)]
            fn is_empty(self) -> bool {
                self.0 == 0
            }

            #[inline(always)]
            fn first(self) -> usize {
                (self.0.trailing_zeros() / WIDTH) as usize
            }

            #[inline(always)]
            fn without_first(self) -> Self {
                Self(self.0 & !(((1 << WIDTH) - 1) << self.0.trailing_zeros()))
            }
        }
    )*};
}

masks!(u32, u64);
