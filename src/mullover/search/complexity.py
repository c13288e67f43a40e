"""Estimating a design problem's complexity from its wording."""

import re

_CONCERNS = (
    r"scal(?:e|ab|ing)|million|billion|throughput|high.traffic|확장|대규모|트래픽|[백천]만",
    r"distribut|micro.?service|multi.?region|global|shard|replica|분산|마이크로|글로벌|샤딩",
    r"real.?time|latency|stream|concurren|실시간|지연|스트리밍|동시",
    r"availab|fault.?toler|failover|disaster|uptime|가용성|장애|무중단",
    r"secur|auth|encrypt|complian|privacy|audit|보안|인증|암호화|개인정보|감사",
    r"consisten|transaction|exactly.once|payment|billing|일관성|정합성|트랜잭션|결제",
    r"integrat|legacy|migrat|third.party|연동|통합|레거시|마이그레이션",
    r"tenan|offline|sync|analytics|machine learning|테넌트|오프라인|동기화|분석|추천",
)


def complexity(problem: str) -> float:
    """Return 0 to 1: mostly by the kinds of concern that it raises, and partly by its length."""
    concerns = sum(bool(re.search(concern, problem, re.I)) for concern in _CONCERNS)
    return min(1, 0.2 + 0.15 * concerns + min(len(problem.split()) / 300, 0.3))
