"""The builder's controls, as a user finds them."""

from playwright.sync_api import expect

from tests.browser.lab import View


class BuilderView(View):
    def __init__(self, notebook, position=0):
        super().__init__(notebook.view(position).root)
        self.form = self.find(".wb-form")

    def item(self, title):
        named = self.find(".wb-step-title").get_by_text(title, exact=True)
        return named.locator("..")

    def open(self, title):
        self.item(title).click()
        expect(self.form).to_have_attribute(
            "data-item", self.item(title).get_attribute("data-item")
        )

    def add(self, noun, kind=None):
        self.button(f"Add {noun}").click()
        if kind:
            self.form.get_by_role("button", name=kind, exact=True).click()

    def pick(self, label, option):
        self.field(f"Pick {label}").select_option(label=option)

    def error(self, parameter):
        return self.form.locator(f"[data-field='{parameter}'] .wb-form-error")

    def titles(self, group):
        return self.root.get_by_role("group", name=group, exact=True).locator(".wb-step-title")

    def settled(self):
        expect(self.find(".wb-rail")).to_have_attribute("aria-busy", "false")
