//! Blocks, and joining the knowledge of the paths that meet.

use super::state::{Knowledge, NO_BITS, Slot, Val};
use super::{Builder, Dead, Flow};
use crate::ir::{BlockId, End, Op, Ref};
use crate::types::Types;

/// A path whose block has not ended, waiting to be continued.
pub struct Edge {
    pub block: BlockId,
    pub state: Knowledge,
}

impl Builder<'_> {
    fn is_placed(&self, block: BlockId) -> bool {
        self.placed.get(block.0 as usize).is_some_and(|&placed| placed)
    }

    /// Gives the current block its place in the order, which it gets only once it has something in it.
    pub fn place(&mut self) {
        if !self.is_placed(self.block) {
            self.placed.resize(self.graph.blocks.len(), false);
            self.placed[self.block.0 as usize] = true;
            self.graph.order.push(self.block);
        }
    }

    pub fn end(&mut self, end: End, arguments: &[Ref], successors: &[BlockId]) {
        self.place();
        let block = &mut self.graph[self.block];
        (block.end, block.successors) = (end, successors.into());
        block.arguments.extend_from_slice(arguments);
    }

    pub fn park(&mut self) -> Edge {
        Edge { block: self.block, state: std::mem::take(&mut self.state) }
    }

    pub fn on_edge<T>(&mut self, edge: &mut Edge, work: impl FnOnce(&mut Self) -> T) -> T {
        let swap = |builder: &mut Self, edge: &mut Edge| {
            std::mem::swap(&mut builder.block, &mut edge.block);
            std::mem::swap(&mut builder.state, &mut edge.state);
        };
        swap(self, edge);
        let result = work(self);
        swap(self, edge);
        result
    }

    pub fn resume(&mut self, edge: Edge) {
        (self.block, self.state) = (edge.block, edge.state);
        self.state.effects.truncate(self.loop_depth);
        if self.is_placed(self.block) && self.graph.order.last() != Some(&self.block) {
            let next = self.graph.add_block();
            self.end(End::Jump, &[], &[next]);
            self.block = next;
        }
    }

    fn parameter(&mut self, block: BlockId, float: bool) -> Ref {
        let parameter = self.graph.add(Op::Parameter { float }, &[], None);
        self.graph[block].parameters.push(parameter);
        parameter
    }

    /// A value of these types that a block gets from its predecessors, each through [`Builder::pass`].
    pub fn value_parameter(&mut self, block: BlockId, types: Types, has_bits: bool) -> Val {
        let tag = match types.single() {
            Some(tag) => self.word(tag as u64),
            None => self.parameter(block, false),
        };
        Val { tag, bits: if has_bits { self.parameter(block, types == Types::FLOAT) } else { NO_BITS }, types }
    }

    /// Adds the arguments for a value parameter to the jump that is to end the current block.
    pub fn pass(&mut self, value: Val, parameter: Val) {
        let bits = if parameter.types == Types::FLOAT { value.bits } else { self.payload(value) };
        self.tally.operands += 2;
        let arguments = &mut self.graph[self.block].arguments;
        arguments.extend(parameter.types.single().is_none().then_some(value.tag));
        arguments.extend((parameter.bits != NO_BITS).then_some(bits));
    }

    /// The one value for what each edge has in some place.
    fn join(&mut self, block: BlockId, edges: &mut [Edge], get: impl Fn(&Knowledge) -> Val) -> Val {
        let first = get(&edges[0].state);
        let types = edges.iter().fold(Types::NONE, |types, edge| types | get(&edge.state).types);
        if edges.iter().all(|edge| (get(&edge.state).tag, get(&edge.state).bits) == (first.tag, first.bits)) {
            return Val { types, ..first };
        }
        // The paths may only have learnt different things about one value.
        if let Some(&original) =
            self.originals.get(&first.bits).filter(|original| types.within(original.types) && types.single().is_none())
            && edges.iter().all(|edge| {
                get(&edge.state).bits == first.bits && self.is_narrowing(&edge.state, original, get(&edge.state))
            })
        {
            return Val { types, ..original };
        }
        let parameter = self.value_parameter(block, types, edges.iter().any(|edge| get(&edge.state).bits != NO_BITS));
        for edge in edges {
            let value = get(&edge.state);
            self.on_edge(edge, |builder| builder.pass(value, parameter));
        }
        parameter
    }

    fn is_narrowing(&self, state: &Knowledge, original: Val, value: Val) -> bool {
        let narrowed = state.facts.find(super::facts::Key::Narrowed, &[original.tag, original.bits]);
        value.tag == original.tag || narrowed.is_some_and(|narrowed| narrowed.tag == value.tag)
    }

    /// A virtual table that cannot stay so, because the edges differ about it, as the edge and the value.
    fn conflict(
        &self,
        edges: &[Edge],
        get: &dyn Fn(&Knowledge) -> Option<Val>,
        seen: &mut Vec<Ref>,
    ) -> Option<(usize, Val)> {
        let is_virtual =
            |(index, edge): (usize, &Edge)| Some((index, get(&edge.state).filter(|value| self.is_virtual(*value))?));
        let (index, value) = edges.iter().enumerate().find_map(is_virtual)?;
        let model = edges[index].state.find_virtual(value.bits);
        let agrees =
            |edge: &Edge| get(&edge.state) == Some(value) && edge.state.find_virtual(value.bits).is_like(model);
        if !edges.iter().all(agrees) {
            return Some((index, value));
        }
        if seen.contains(&value.bits) {
            return None;
        }
        seen.push(value.bits);
        (0..model.contents.len())
            .find_map(|part| self.conflict(edges, &|state| Some(state.find_virtual(value.bits).contents[part]), seen))
    }

    /// Goes on from where these paths meet.
    pub fn merge(&mut self, mut edges: Vec<Edge>) -> Flow {
        if edges.len() <= 1 {
            self.resume(edges.pop().ok_or(Dead)?);
            return Ok(());
        }
        let fresh: Vec<_> = edges.iter().map(|edge| edge.block).filter(|&block| !self.is_placed(block)).collect();
        if edges.iter().any(|edge| edge.state.top != edges[0].state.top) {
            edges.iter_mut().for_each(|edge| self.on_edge(edge, Builder::store_top));
        }
        let count = edges.iter().map(|edge| edge.state.slots.len()).max().unwrap_or(0);
        let virtuals = loop {
            let mut seen = Vec::new();
            match (0..count).find_map(|slot| self.conflict(&edges, &|state| state.slot(slot).value, &mut seen)) {
                Some((index, value)) => drop(self.on_edge(&mut edges[index], |builder| builder.real(value))),
                None => break seen,
            }
        };
        let block = self.graph.add_block();
        let mut state =
            Knowledge { top: edges[0].state.top, exit: edges[0].state.exit.clone(), ..Knowledge::default() };
        state.slots = (0..count).map(|slot| self.merge_slot(block, &mut edges, slot)).collect();
        for id in virtuals {
            let mut table = edges[0].state.find_virtual(id).clone();
            for (part, value) in table.contents.iter_mut().enumerate() {
                *value = self.join(block, &mut edges, |state| state.find_virtual(id).contents[part]);
            }
            state.virtuals.push(table);
        }
        state.facts = edges[0].state.facts.clone();
        state.effects = vec![0; self.loop_depth];
        for mut edge in edges {
            self.on_edge(&mut edge, |builder| builder.end(End::Jump, &[], &[block]));
            state.facts.intersect(&edge.state.facts);
            state.effects.iter_mut().zip(&edge.state.effects).for_each(|(effects, more)| *effects |= more);
            state.unpolled = state.unpolled.max(edge.state.unpolled);
            state.has_called |= edge.state.has_called;
            state.uncharged |= edge.state.uncharged;
            state
                .exit
                .take_if(|exit| !edge.state.exit.as_ref().is_some_and(|other| std::rc::Rc::ptr_eq(&exit.0, &other.0)));
        }
        fresh.into_iter().for_each(|block| self.graph[block].aside = true);
        (self.block, self.state) = (block, state);
        Ok(())
    }

    fn merge_slot(&mut self, block: BlockId, edges: &mut [Edge], index: usize) -> Slot {
        let first = edges[0].state.slot(index);
        if edges.iter().all(|edge| edge.state.slot(index) == first) {
            return first;
        }
        let slots =
            |edges: &[Edge]| edges.iter().map(|edge| edge.state.slot(index)).collect::<smallvec::SmallVec<[Slot; 4]>>();
        let all = slots(edges);
        let types = all.iter().fold(Types::NONE, |types, slot| types | slot.types);
        let is_clean = all.iter().all(|slot| !slot.dirty);
        let same_bits =
            all.iter().all(|slot| slot.value.map(|value| value.bits) == first.value.map(|value| value.bits));
        if all.iter().any(|slot| slot.value.is_none() || slot.link != first.link) || (is_clean && !same_bits) {
            edges.iter_mut().for_each(|edge| self.on_edge(edge, |builder| builder.flush(index)));
            return Slot {
                link: if all.iter().all(|slot| slot.link == first.link) { first.link } else { 0 },
                ..Slot::in_memory(types)
            };
        }
        let in_memory = |slot: &Slot| if slot.dirty { slot.stored_tag } else { slot.types.single() };
        let stored_tag =
            in_memory(&first).filter(|_| !is_clean && all.iter().all(|slot| in_memory(slot) == in_memory(&first)));
        let value = self.join(block, edges, |state| state.slot(index).value.expect("every edge has a value"));
        Slot { value: Some(value), types, dirty: !is_clean, stored_tag, link: first.link }
    }
}
