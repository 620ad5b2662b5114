//! Arithmetic that rounds in a chosen direction, so that a bound stays a bound as an `f64`.
//!
//! Each operation works out the sign of its own rounding error, and steps to the next float only if it
//! erred the wrong way. A result that a float can hold is therefore exact. No operand is negative.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    Down,
    Up,
}

impl Round {
    pub fn opposite(self) -> Self {
        if self == Self::Up { Self::Down } else { Self::Up }
    }

    /// `shortfall` has the sign of the true value minus `nearest`.
    fn corrected(self, nearest: f64, shortfall: f64) -> f64 {
        match self {
            Self::Up if shortfall > 0.0 => nearest.next_up(),
            Self::Down if shortfall < 0.0 => nearest.next_down(),
            _ => nearest,
        }
    }

    pub fn whole(self, number: u64) -> f64 {
        let nearest = number as f64;
        self.corrected(nearest, (i128::from(number) - nearest as i128) as f64)
    }

    pub fn sum(self, a: f64, b: f64) -> f64 {
        let nearest = a + b;
        self.corrected(nearest, a.min(b) - (nearest - a.max(b)))
    }

    pub fn quotient(self, a: f64, b: f64) -> f64 {
        let nearest = a / b;
        self.corrected(nearest, (-nearest).mul_add(b, a))
    }

    pub fn root(self, a: f64) -> f64 {
        let nearest = a.sqrt();
        self.corrected(nearest, (-nearest).mul_add(nearest, a))
    }

    /// The value of a fraction that is at most [`u64::MAX`].
    pub fn fraction(self, numerator: u128, denominator: u64) -> f64 {
        let whole = (numerator / u128::from(denominator)) as u64;
        let rest = (numerator - u128::from(whole) * u128::from(denominator)) as u64;
        let part = self.quotient(self.whole(rest), self.opposite().whole(denominator));
        self.sum(self.whole(whole), part)
    }
}
