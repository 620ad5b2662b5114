//! With the feature `serde`, a summary is its saved bytes. So what any format stores opens in every later version.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::{Bundle, CountMin, Key, Result, Summary, TopK, Update, Window};

macro_rules! as_saved_bytes {
    ([$($parameters:tt)*] $type:ty, $to_bytes:expr) => {
        impl<$($parameters)*> Serialize for $type {
            fn serialize<Out: Serializer>(&self, out: Out) -> Result<Out::Ok, Out::Error> {
                let saved: Result<Vec<u8>> = $to_bytes(self);
                out.serialize_bytes(&saved.map_err(ser::Error::custom)?)
            }
        }

        impl<'de, $($parameters)*> Deserialize<'de> for $type {
            fn deserialize<In: Deserializer<'de>>(input: In) -> Result<Self, In::Error> {
                Self::from_bytes(&serde_bytes::ByteBuf::deserialize(input)?).map_err(de::Error::custom)
            }
        }
    };
}

as_saved_bytes!([K: Key + ?Sized] TopK<K>, |top: &Self| Ok(top.to_bytes()));
as_saved_bytes!([K: Key + ?Sized, U: Update] CountMin<K, U>, |sketch: &Self| Ok(sketch.to_bytes()));
as_saved_bytes!([S: Summary] Bundle<S>, |bundle: &Self| Ok(bundle.to_bytes()));
as_saved_bytes!([S: Summary] Window<S>, Self::to_bytes);
