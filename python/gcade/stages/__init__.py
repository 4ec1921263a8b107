"""The parts of a detector, as frozen records: prepare, narrow, propose and rescore."""
