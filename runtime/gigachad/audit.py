"""Public: measuring a route's check and scorers."""

from gigachad.probes.audit import Agreement, Audit, Count, audit_route

__all__ = ["Agreement", "Audit", "Count", "audit_route"]
