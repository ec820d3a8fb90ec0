"""Public: measuring a route's check and scorers."""

from gigachad.probes.audit import Audit, Count, audit_route

__all__ = ["Audit", "Count", "audit_route"]
