from ninja import P, QueryEx

PAGE_SIZE = 50

Words = QueryEx[str, P(max_length=200, description="Words to search for.")]
Limit = QueryEx[int, P(ge=1, le=200, description="The most items to return.")]
Offset = QueryEx[int, P(ge=0, le=10**9, description="How many items to skip.")]
