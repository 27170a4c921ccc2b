import asyncio

from councillib.providers.slots import Slots


def served(people, cancelled=()):
    order, slots = [], Slots(1)

    async def call(person):
        async with slots.take(person):
            order.append(person)
            await asyncio.sleep(0)

    async def crowd():
        tasks = [asyncio.create_task(call(person)) for person in people]
        await asyncio.sleep(0)
        for index in cancelled:
            tasks[index].cancel()
        await asyncio.wait(tasks, timeout=5)

    asyncio.run(crowd())
    return "".join(order)


def test_people_take_turns_however_many_calls_one_has_queued():
    assert served("aaaaaabbc") == "aabcabaaa"


def test_cancelled_calls_hold_nobody_up():
    assert served("aaabb", cancelled=(0, 1, 3)) == "aab"


def test_a_call_that_can_wait_goes_after_the_next_rounds_too():
    async def main():
        slots, order = Slots(4, queues_from=1), []

        async def call(name, seconds, can_wait=False):
            async with slots.take(can_wait=can_wait):
                order.append(name)
                await asyncio.sleep(seconds)

        async def rounds():
            await call("speech", 0.12)
            await call("conclusion", 0.12)

        await asyncio.gather(call("title", 0, can_wait=True), rounds())
        return order

    assert asyncio.run(main()) == ["speech", "conclusion", "title"]
