//! Boxes along the axes.

use std::array::from_fn;

/// The fourth coordinate is unused, and makes each corner one vector register.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) low: [f32; 4],
    pub(super) high: [f32; 4],
}

impl Bounds {
    pub(super) const EMPTY: Self = Self { low: [f32::INFINITY; 4], high: [f32::NEG_INFINITY; 4] };

    #[inline]
    pub(super) fn around(corners: [[f32; 3]; 3]) -> Self {
        let [a, b, c] = corners.map(|[x, y, z]| Self { low: [x, y, z, 0.0], high: [x, y, z, 0.0] });
        a.union(b).union(c)
    }

    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        // One instruction each, unlike `f32::min` and `max`, which look for NaN.
        let (min, max) = (|a, b| if a < b { a } else { b }, |a, b| if a > b { a } else { b });
        Self {
            low: from_fn(|axis| min(self.low[axis], other.low[axis])),
            high: from_fn(|axis| max(self.high[axis], other.high[axis])),
        }
    }

    /// The box that holds only this one's centre.
    #[inline]
    pub(super) fn centre(self) -> Self {
        let centre = from_fn(|axis| (self.low[axis] + self.high[axis]) * 0.5);
        Self { low: centre, high: centre }
    }

    #[inline]
    pub(super) fn extent(self) -> [f32; 3] {
        from_fn(|axis| self.high[axis] - self.low[axis])
    }

    /// Half the surface, which the chance that a ray meets the box is proportional to.
    #[inline]
    pub(super) fn area(self) -> f32 {
        let [x, y, z] = self.extent();
        x * y + y * z + z * x
    }
}
