//! Aggregate functions. DuckDB's state for a group is one pointer, which is null until the group has a row.

use std::ffi::CStr;
use std::ops::Range;
use std::slice;

use anyhow::{Result, ensure};
use libduckdb_sys::{
    self as ffi, duckdb_aggregate_state as RawState, duckdb_function_info as Info,
};

use super::{Column, Connection, Function, Owned, Signature, Value, failure};

pub trait Aggregate: Sync + 'static {
    type State: Clone + Send + Sync;

    fn update(&self, arguments: &[Column], states: States<Self::State>) -> Result<()>;

    /// Window functions use a `source` many times, and from several threads.
    fn combine(&self, source: &Self::State, target: &mut Self::State) -> Result<()>;

    fn finalize(&self, state: &Self::State) -> Result<Value>;
}

type Slot<S> = Option<Box<S>>;

/// The state of each row's group.
pub struct States<'a, S>(&'a [*mut Slot<S>]);

impl<S> States<'_, S> {
    /// Visits each run of rows that are of one group.
    #[inline]
    pub fn for_each_run(
        self,
        mut visit: impl FnMut(Range<usize>, &mut Slot<S>) -> Result<()>,
    ) -> Result<()> {
        let mut start = 0;
        for run in self.0.chunk_by(|a, b| a == b) {
            // SAFETY: `initialize` has filled the slot, and no other thread has it during an update.
            visit(start..start + run.len(), unsafe { &mut *run[0] })?;
            start += run.len();
        }
        Ok(())
    }
}

/// The overloads of one aggregate function, which DuckDB takes only all together.
pub struct Overloads {
    name: &'static CStr,
    set: Owned<ffi::duckdb_aggregate_function_set>,
}

impl Overloads {
    pub fn new(name: &'static CStr) -> Self {
        // SAFETY: DuckDB copies the name.
        let set = unsafe { ffi::duckdb_create_aggregate_function_set(name.as_ptr()) };
        Self { name, set: Owned(set, ffi::duckdb_destroy_aggregate_function_set) }
    }

    pub fn register(self, connection: &Connection) -> Result<()> {
        // SAFETY: both handles are alive, and DuckDB copies the set.
        let status =
            unsafe { ffi::duckdb_register_aggregate_function_set(connection.0.0, self.set.0) };
        ensure!(status == ffi::DuckDBSuccess, "cannot register {:?}", self.name);
        Ok(())
    }

    pub fn add<A: Aggregate>(
        &self,
        Signature(parameters, result): Signature,
        body: A,
    ) -> Result<()> {
        let name = self.name;
        // SAFETY: DuckDB copies the types, and the callbacks are those of the `Function` that it is given.
        let status = unsafe {
            let function = Owned(
                ffi::duckdb_create_aggregate_function(),
                ffi::duckdb_destroy_aggregate_function,
            );
            ffi::duckdb_aggregate_function_set_name(function.0, name.as_ptr());
            for parameter in parameters {
                ffi::duckdb_aggregate_function_add_parameter(function.0, parameter.logical().0);
            }
            ffi::duckdb_aggregate_function_set_return_type(function.0, result.logical().0);
            ffi::duckdb_aggregate_function_set_functions(
                function.0,
                Some(state_size::<A>),
                Some(initialize::<A>),
                Some(update::<A>),
                Some(combine::<A>),
                Some(finalize::<A>),
            );
            ffi::duckdb_aggregate_function_set_destructor(function.0, Some(destroy::<A>));
            let (kept, free) = Function { name, result, body }.leak();
            ffi::duckdb_aggregate_function_set_extra_info(function.0, kept, free);
            ffi::duckdb_add_aggregate_function_to_set(self.set.0, function.0)
        };
        ensure!(status == ffi::DuckDBSuccess, "cannot register {name:?}");
        Ok(())
    }
}

/// Runs a callback's `work`, and makes its failure the query's.
///
/// # Safety
///
/// `info` must be that of a function which was registered with an `A`.
unsafe fn run<A: Aggregate>(info: Info, work: impl FnOnce(&Function<A>) -> Result<()>) {
    // SAFETY: the caller answers for the type, and the function outlives its queries.
    unsafe {
        let function = &*ffi::duckdb_aggregate_function_get_extra_info(info).cast::<Function<A>>();
        if let Some(message) = failure(function.name, || work(function)) {
            ffi::duckdb_aggregate_function_set_error(info, message.as_ptr());
        }
    }
}

/// # Safety
///
/// `states` must point to `count` states of an `A`.
unsafe fn slots<'a, A: Aggregate>(states: *mut RawState, count: u64) -> &'a [*mut Slot<A::State>] {
    // SAFETY: the caller answers for it.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(states.cast(), count as usize) } }
}

extern "C" fn state_size<A: Aggregate>(_: Info) -> u64 {
    size_of::<Slot<A::State>>() as u64
}

unsafe extern "C" fn initialize<A: Aggregate>(_: Info, state: RawState) {
    // SAFETY: DuckDB gives `state_size` bytes, aligned to eight.
    unsafe { state.cast::<Slot<A::State>>().write(None) }
}

unsafe extern "C" fn update<A: Aggregate>(
    info: Info,
    chunk: ffi::duckdb_data_chunk,
    states: *mut RawState,
) {
    // SAFETY: DuckDB gives a flat chunk and, from version 2.0 on, a state for each of its rows.
    unsafe {
        run::<A>(info, |function| {
            match slots::<A>(states, ffi::duckdb_data_chunk_get_size(chunk)) {
                [] => Ok(()),
                slots => function.body.update(&Column::all_of(chunk), States(slots)),
            }
        })
    }
}

unsafe extern "C" fn combine<A: Aggregate>(
    info: Info,
    sources: *mut RawState,
    targets: *mut RawState,
    count: u64,
) {
    // SAFETY: DuckDB gives so many pairs. No source is a target, and no other thread has a target.
    unsafe {
        run::<A>(info, |function| {
            for (&source, &target) in
                slots::<A>(sources, count).iter().zip(slots::<A>(targets, count))
            {
                match (&*source, &mut *target) {
                    (Some(source), Some(target)) => function.body.combine(source, target)?,
                    (source, target @ None) => target.clone_from(source),
                    (None, Some(_)) => {}
                }
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn finalize<A: Aggregate>(
    info: Info,
    states: *mut RawState,
    result: ffi::duckdb_vector,
    count: u64,
    offset: u64,
) {
    // SAFETY: DuckDB gives so many states, and a vector of the declared type with room for them from `offset` on.
    unsafe {
        run::<A>(info, |function| {
            slots::<A>(states, count).iter().zip(offset..).try_for_each(|(&slot, row)| {
                let value = (*slot)
                    .as_deref()
                    .map_or(Ok(Value::Null), |state| function.body.finalize(state))?;
                value.write(result, &function.result, row)
            })
        })
    }
}

unsafe extern "C" fn destroy<A: Aggregate>(states: *mut RawState, count: u64) {
    // SAFETY: DuckDB gives so many states, which nothing else uses any more.
    unsafe { slots::<A>(states, count).iter().for_each(|&slot| *slot = None) }
}
