# ruby load.rb LANGUAGE FILE prints what i18n shows for each message, as JSON. It fails where i18n does.
require "date"
require "i18n"
require "json"

language, file, forms = ARGV
I18n::Backend::Simple.include(I18n::Backend::Pluralization)
I18n.load_path = [file]
I18n.backend.send(:init_translations)
raise "It has #{I18n.available_locales}" unless I18n.available_locales == [language.to_sym]

# rails-i18n would bring this rule. It is given here as each count's category.
categories = JSON.parse(forms)
I18n.backend.store_translations(language, i18n: { plural: { rule: ->(count) { categories[count.to_s].to_sym } } })
I18n.default_locale = language
I18n.config.missing_interpolation_argument_handler = ->(name, *) { "⟦#{name}⟧" }

shown = {}
visit = lambda do |node, path|
  if node.is_a?(Hash) && !node.key?(:other)
    node.each { |key, inner| visit.call(inner, path + [key]) unless key == :i18n }
  elsif node.is_a?(Hash) || node.is_a?(String)
    categories.each do |count, category|
      raise "#{path} lacks #{category}" if node.is_a?(Hash) && !node.key?(category.to_sym)
      shown["#{path.join('.')} #{count}"] = I18n.t(path.join("."), count: count.to_i, raise: true)
    end
  end
end
visit.call(I18n.t("."), [])
if I18n.exists?("date.order")
  shown["order"] = I18n.t("date.order").map { |field| "⟦#{field}⟧" }.join
  shown["date"] = "⟦#{I18n.l(Date.new(2001, 2, 3))}⟧"
end
puts JSON.generate(shown)
