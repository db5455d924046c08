from surveys.rehearsal import rehearse


async def test_simulated_volunteers_answer_as_their_readers_do_and_are_marked(run):
    await run.restart("articles_per_person = 3")
    volunteers = []
    assert await rehearse(run.database, run.study, run.folder, 1, seed=4, on_finish=volunteers.append) == 0
    readers = volunteers[0].readers
    for row in await run.rows("sentences", pilot=True):
        assert row["accepted"] == str(int(readers[row["article"]].accepts[int(row["position"])]))
    trials = await run.rows("trials", pilot=True)
    assert [(t["status"], t["simulated"], t["source"]) for t in trials] == [("complete", "1", "rehearsal")] * 3
    stopped = [trial for trial in trials if trial["ended_by"] == "stop"]
    assert stopped and all(int(trial["n_read"]) == readers[trial["article"]].length for trial in stopped)
    assert "SIMULATED" in (await run.export(pilot=True) / "codebook.md").read_text("utf-8")
    assert await run.rows("trials") == await run.rows("participants") == []
